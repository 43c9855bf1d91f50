"""The API's calls. Protobuf types go no deeper than these modules."""
