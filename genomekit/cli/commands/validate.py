import typer

import genomekit as gk
from genomekit.cli import arguments, batch, console
from genomekit.cli.argument_groups import ReadArguments
from genomekit.errors import Problem, UsageError


def run_command(
    files: arguments.Files, *, as_json: arguments.AsJson = False, reading: ReadArguments
) -> None:
    """Check saved networks and report every problem.

    \b
    Examples:
      genomekit validate winner.pkl --config config.txt
      genomekit validate networks/ --json
    """
    from genomekit.formats.registry import check_read_arguments
    from genomekit.formats.validate import Report

    keywords = reading.parse_keywords()
    check_read_arguments(reading.from_format, arguments.parse_assignments(reading.option))
    is_batch = batch.is_batch(files)
    reports, skipped_count = [], 0
    for file, root in batch.list_files(files).items():
        try:
            report = gk.validate(file, select=reading.select, **keywords)
        except UsageError as error:
            if not is_batch:
                raise
            hint = "Validate this file separately, with its own options."
            report = Report((Problem("bad-option", "$", str(error), hint),), str(file))
        if root and [problem.code for problem in report.problems] == ["unknown-format"]:
            skipped_count += 1
            continue
        reports.append(report)
        if not as_json:
            console.print_result(str(report))
    failure_count = sum(not report.ok for report in reports)
    if as_json:
        records = [report.to_dict() for report in reports]
        console.print_json(records if is_batch else records[0])
    if is_batch:
        batch.report_counts("valid", len(reports) - failure_count, failure_count, skipped_count)
    if failure_count:
        raise typer.Exit(1)
