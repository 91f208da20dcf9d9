"""The little that stages share."""
