"""Expected trajectories: required calls, forbidden calls and call order."""
