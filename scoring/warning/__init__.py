"""The early warning: it forecasts a stall or a drop in quality from pings and counted bytes alone."""
