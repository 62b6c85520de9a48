"""Trains the default method's two networks. Not shipped; see docs/model-card.md."""
