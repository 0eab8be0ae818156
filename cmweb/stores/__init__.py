"""Where files are kept: a local folder or an S3 bucket, behind one small interface."""
