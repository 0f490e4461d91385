"""The app that stores evaluators and judges, runs them on traces, and saves their scores."""
