"""Study what agents and language models represent."""
