"""Replace credentials and personal data with markers, before anything is stored."""
