"""Edits and interventions that change a decision transformer's choice."""
