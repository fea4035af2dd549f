"""The Agent interface, the data that crosses it, and small parts that know no agent."""
