"""Mail servers and appliances that filter mail in transit."""
