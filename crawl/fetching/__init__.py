"""Fetching: the queue, good conduct towards each host, the Scrapy spider, and what each result means."""
