"""Read SharpNEAT 4's text files, and the XML of SharpNEAT 2 and UnityNEAT."""

from genomekit.formats.plugin import Format
from genomekit.formats.readers.sharpneat import net_file, xml_file

FORMATS = [
    Format(
        name="sharpneat-net",
        summary="a SharpNEAT 4 .net genome",
        detect=net_file.is_net_file,
        resembles=lambda source: source.head.lower().startswith("# input and output node counts"),
        read=net_file.read_net_file,
    ),
    Format(
        name="sharpneat-pop",
        summary="a SharpNEAT 4 .pop population",
        detect=lambda source: bool(net_file.list_net_members(source)),
        read=net_file.read_pop_file,
    ),
    Format(
        name="sharpneat-xml",
        summary="a SharpNEAT 2 or UnityNEAT genome or population in XML",
        detect=xml_file.is_xml_file,
        resembles=xml_file.has_function_list,
        read=xml_file.read_xml_file,
        read_options=xml_file.SharpNeatXmlOptions,
    ),
]
