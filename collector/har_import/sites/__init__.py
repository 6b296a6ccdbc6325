"""Reads what a known site's URLs say of its segments. A new site is one file here, and its entry in SITES."""

from collector.har_import.sites import aparat, youtube
from collector.har_import.sites.rules import SiteRules
from collector.media.manifests.model import Resource

SITES = (aparat.RULES, youtube.RULES)


def site_of(url: str) -> SiteRules | None:
    """Returns the rules of the site that serves `url`, if it is a known one."""
    return next((site for site in SITES if site.url_pattern.match(url)), None)


def canonical_resource(resource: Resource) -> Resource:
    """Returns one spelling for a resource that its site's manifests and player spell differently."""
    site = site_of(resource.url)
    return site.canonicalize(resource) if site else resource


def embedded_manifest(url: str, text: str) -> str | None:
    """Returns the manifest that a known site has put inside another response, if there is one."""
    site = site_of(url)
    return site.extract_manifest(text) if site else None
