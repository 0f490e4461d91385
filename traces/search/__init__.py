"""Full-text and attribute search over stored traces."""
