"""`weatherviz deploy`."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from weatherviz.errors import InputError

HELP = "upload the page to a Hugging Face Space, creating it if need be"

# What a deployment owns in the Space, and so may delete when a later version no longer has it.
_OWN_FOLDER = "weatherviz/"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("space", nargs="?", metavar="OWNER/NAME")
    add("--dry-run", type=Path, metavar="DIR", help="write the files into this new folder, and upload nothing")
    add("--hardware", help="for a new Space, such as cpu-basic, zero-a10g or t4-small (default: the Hub's)")
    add("--public", action="store_true", help="let anyone open a new Space (default: private)")


def run(args: Namespace) -> int:
    from weatherviz.files import write_files
    from weatherviz.space import space_files

    if (args.space or not args.dry_run) and not re.fullmatch(r"[\w.-]+/[\w.-]+", args.space or ""):
        raise InputError("Name the Space as OWNER/NAME.")
    files = space_files()
    size = f"{len(files)} files, {sum(map(len, files.values())) / 1e6:.1f} MB"
    if args.dry_run:
        if args.dry_run.exists() and any(args.dry_run.iterdir()):
            raise InputError(f"{args.dry_run} is not empty; choose a new folder.")
        write_files(args.dry_run, files)
        print(f"Wrote {size} to {args.dry_run}")
    else:
        _upload(args, files)
        print(f"Uploaded {size} to https://huggingface.co/spaces/{args.space}")
    return 0


def _upload(args: Namespace, files: dict[str, bytes]) -> None:
    import huggingface_hub as hub

    from weatherviz import __version__

    if not hub.get_token():
        raise InputError("Log in first: run `hf auth login`, or set HF_TOKEN.")
    api = hub.HfApi()
    api.create_repo(
        args.space,
        repo_type="space",
        space_sdk="gradio",
        space_hardware=args.hardware,
        private=not args.public,
        exist_ok=True,
    )
    present = api.list_repo_files(args.space, repo_type="space")
    if "app.py" in present and "weatherviz/__init__.py" not in present:
        raise InputError(f"{args.space} holds another app, which this would overwrite; choose another name.")
    changes: list[hub.CommitOperation] = [hub.CommitOperationAdd(name, content) for name, content in files.items()]
    changes += [
        hub.CommitOperationDelete(name) for name in present if name.startswith(_OWN_FOLDER) and name not in files
    ]
    api.create_commit(args.space, changes, repo_type="space", commit_message=f"Deploy weatherviz {__version__}")
