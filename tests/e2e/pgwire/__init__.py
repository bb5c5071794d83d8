"""PostgreSQL's own protocol, through the pools."""
