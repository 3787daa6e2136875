"""File output, parallel execution and checkpoints."""
