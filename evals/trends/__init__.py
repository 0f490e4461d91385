"""Time-bucketed aggregates of production traffic for dashboards, retained after traces expire."""
