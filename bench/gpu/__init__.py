"""The benchmark that ./dev gpu runs."""
