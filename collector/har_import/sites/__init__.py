"""What a site's URLs say of its segments. A new site is one file here, and its entry in SITES."""

from collector.har_import.sites import aparat, youtube
from collector.har_import.sites.site import Site

SITES = (aparat.SITE, youtube.SITE)


def site_of(url: str) -> Site | None:
    return next((site for site in SITES if site.urls.match(url)), None)


def embedded_manifest(url: str, text: str) -> str | None:
    site = site_of(url)
    return site.embedded_manifest(text) if site else None
