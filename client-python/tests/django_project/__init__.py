"""A small Django site with a sign-up page."""
