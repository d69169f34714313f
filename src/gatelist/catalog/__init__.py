"""What an agent is offered, under which names, and the request that a call of each makes."""
