"""What keeps running: both servers, the deployments, and the workers that carry their runs out."""
