"""Looking over an installation of Riskline, and saying how to mend what is wrong."""
