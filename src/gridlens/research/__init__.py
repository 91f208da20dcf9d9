"""Past the article: finding features and adversaries unaided, and its open questions."""
