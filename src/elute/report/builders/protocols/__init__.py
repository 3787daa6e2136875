"""Reports of the published studies. Importing this package registers their builders.

coating, nanocarrier, ultrasound
    The summaries, sections and tables of each study's report.
coating_figures, nanocarrier_figures, ultrasound_figures
    Its figures.
"""

from elute.report.builders.protocols import coating, nanocarrier, ultrasound

__all__ = ["coating", "nanocarrier", "ultrasound"]
