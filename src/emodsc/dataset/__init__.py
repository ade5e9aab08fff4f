"""From files to data sets: catalog, labels, splits, balancing and the audit."""
