"""The quest folder: journal, folded state, mailbox, and the per-user index, settings and keys."""
