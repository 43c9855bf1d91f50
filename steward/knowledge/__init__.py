"""Knowledge as code: from a manifest to live reference docs."""
