"""`CompiledTask`: a user's scalar Python functions, compiled for the episode kernel."""
