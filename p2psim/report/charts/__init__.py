"""What the figures that users ask for share: choosing metrics, lines and panels, and axes."""
