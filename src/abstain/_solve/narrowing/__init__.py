"""The exact window without a full sort: only the bins that could hold a cut are opened."""
