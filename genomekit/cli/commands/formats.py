from genomekit.cli.console import print_result


def run_command() -> None:
    """List the formats that can be read and written, with their options.

    \b
    Example:
      genomekit formats
    """
    from genomekit.formats.registry import get_formats

    for name, file_format in get_formats().items():
        modes = ["read"] * bool(file_format.read) + ["write"] * bool(file_format.write)
        print_result(f"{name} ({', '.join([*modes, *file_format.extensions])})")
        print_result(f"    {file_format.summary}")
        for option_name, help_text in file_format.get_option_help().items():
            print_result(f"    --option {option_name}=...  {help_text}")
