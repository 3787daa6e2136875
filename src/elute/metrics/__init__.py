"""Error metrics, interval metrics and statistical tests."""
