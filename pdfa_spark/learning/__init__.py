"""AdaCT in stages: routing, counting, decisions and estimation."""
