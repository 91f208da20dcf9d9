"""What `gridlens.api` offers, by topic."""
