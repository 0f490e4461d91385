"""From an export request to committed rows. `pipeline` lists the stages."""
