"""From a manifest to chunks of text. Everything here blocks, and every value can be pickled.

    access = settings.access(tenant, keyed)
    manifest = fetch_manifest(location, access, scratch)    # sources.py
    source = fetch(manifest, manifest.entries[0], scratch)  # sources.py
    reading = read_chunks(source)                           # reading.py

`scratch` is a folder for checkouts and downloads. The caller deletes it when it has the chunks.
"""
