"""Each filter product's headers, logs and configuration, declared by one module per product."""
