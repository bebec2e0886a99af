"""The choice among candidates. It sees their figures, and nothing of their plans."""
