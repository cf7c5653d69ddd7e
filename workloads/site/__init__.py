"""What a site has besides its jobs: nodes, outages, user actions and a calendar."""
