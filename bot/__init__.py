"""What faces GitHub and people: the webhook, the client, configuration and the store."""
