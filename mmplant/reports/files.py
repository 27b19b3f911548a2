"""The files of a report. This module is quick to import."""

REPORT, FIGURES, NUMBERS = REPORT_FILES = ("report.html", "figures", "report.json")
FORMAT_VERSION = 1
