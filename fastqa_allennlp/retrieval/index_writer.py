"""Bringing an index up to date with its source files."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.documents.reading import OnSkip, Skipped
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.parallel import get_cpu_count
from fastqa_allennlp.retrieval.analyzer import ANALYZER_VERSION
from fastqa_allennlp.retrieval.context import get_directory_contexts
from fastqa_allennlp.retrieval.index import IndexChanges
from fastqa_allennlp.retrieval.index_manifest import (
    COMMIT_FILENAME,
    VERSION_FILENAME,
    CorruptIndexError,
    IndexedFile,
    Manifest,
    commit_manifest,
    create_staging_directory,
    read_commit,
    read_format_version,
    read_manifest,
    serialize_format_version,
    wrap_read_errors,
)
from fastqa_allennlp.retrieval.index_parsing import ParseFailure, ParseTask, parse_files
from fastqa_allennlp.retrieval.index_segments import build_records
from fastqa_allennlp.retrieval.index_shards import ShardWriter, select_reusable_shards, wrap_write_errors
from fastqa_allennlp.retrieval.index_snapshot import IndexSnapshot, open_snapshot
from fastqa_allennlp.retrieval.index_sources import (
    SourceFile,
    check_for_emptied_directories,
    hash_parent_directories,
    scan_sources,
)
from fastqa_allennlp.retrieval.permissions import FileAccess, restrict_directory

PARSER_VERSION = 3
"""Increment it in a release that changes the text of any file, so that the next update parses every file again."""

_LOCK_FILENAME = ".lock"
_MISSING_OCR_MESSAGE = "needs the `ocr` extra"

OnProgress = Callable[[int, int], object] | None


def update_index(
    paths: list[str], directory: Path, jobs: int | None, on_skip: OnSkip, on_progress: OnProgress
) -> IndexChanges:
    """Make `directory` an index of the files under `paths`. `Index.build` documents the parameters."""
    jobs = get_cpu_count() if jobs is None else jobs
    if not isinstance(jobs, int) or jobs < 1:
        raise InputError(f"jobs must be an integer of 1 or more, got {jobs!r}")
    source_files = None
    if _is_empty_directory(directory):
        source_files = list(scan_sources(paths, directory, {}, on_skip))
        if not source_files:
            raise InputError("found no document to index")
        with wrap_write_errors(directory):
            directory.mkdir(parents=True, exist_ok=True)
            (directory / VERSION_FILENAME).write_bytes(serialize_format_version())
    with _lock_index(directory):
        snapshot, previous, is_damaged = _open_for_update(directory)
        if source_files is None:
            source_files = list(scan_sources(paths, directory, previous.content_digests, on_skip))
        if {file.path_digest for file in previous.files} - {file.path_digest for file in source_files}:
            check_for_emptied_directories(paths, source_files, previous.directory_digests, directory)
        with _start_update(directory, snapshot) as update:
            manifest = update.add_sources(source_files, jobs, on_skip, on_progress)
            real_paths = {file.source: file.real_path for file in source_files}
            with wrap_write_errors(directory):
                access = restrict_directory(directory, [real_paths[file.source] for file in manifest.files])
                commit_manifest(directory, manifest, access)
        # The directories that all documents share are known only once the unreadable files are.
        if manifest.files != _assign_directory_contexts(manifest.files):
            _rewrite_stored_documents(directory, access)
    return _count_changes(previous, manifest)._replace(repaired=is_damaged)


def migrate_index(directory: Path) -> None:
    """Rewrite an index in the current format from its stored text. It stays as readable as its commit file was."""
    read_format_version(directory)
    with _lock_index(directory), wrap_read_errors(directory):
        _rewrite_stored_documents(directory, FileAccess.from_file(directory / COMMIT_FILENAME))


def _rewrite_stored_documents(directory: Path, access: FileAccess) -> None:
    snapshot = open_snapshot(directory)
    if snapshot is None or not snapshot.files:
        raise InputError(f"the index {directory} holds no document: build it with `fastqa index`")
    with _start_update(directory, snapshot) as update:
        manifest = update.finish(snapshot.manifest, update.copy_documents(_assign_directory_contexts(snapshot.files)))
        with wrap_write_errors(directory):
            commit_manifest(directory, manifest, access)


class _IndexUpdate:
    """Stages the shards of the next commit. `snapshot` is the last commit, if there is an intact one."""

    def __init__(self, snapshot: IndexSnapshot | None, writer: ShardWriter) -> None:
        self._snapshot, self._writer = snapshot, writer
        self._previous = snapshot.manifest if snapshot else Manifest()
        self._file_ids = count(1 + max((file.file_id for file in self._previous.files), default=0))
        self._reused_shards = self._previous.shards

    def add_sources(
        self, source_files: list[SourceFile], jobs: int, on_skip: OnSkip, on_progress: OnProgress
    ) -> Manifest:
        """Copy the documents whose content is already stored, parse the others, and return the new manifest."""
        manifest = Manifest(parser_version=PARSER_VERSION, has_ocr=find_spec("rapidocr") is not None)
        manifest.content_digests = {file.fingerprint: file.content_digest for file in source_files if file.fingerprint}
        stored_files, known_errors = self._get_parse_results(manifest.has_ocr)
        candidates = []
        for file in source_files:
            if file.content_digest in known_errors:
                manifest.parse_errors[file.content_digest] = known_errors[file.content_digest]
                _report_skipped(on_skip, Skipped(file.source, known_errors[file.content_digest]))
            else:
                candidates.append(file)
        contexts = get_directory_contexts([file.source for file in candidates])
        copies, unparsed = [], []
        for file, context in zip(candidates, contexts, strict=True):
            if stored := stored_files.get(
                (file.content_digest, file.path_digest), stored_files.get(file.content_digest)
            ):
                copies.append(
                    stored._replace(source=file.source, path_digest=file.path_digest, directory_context=context)
                )
            else:
                unparsed.append((file, context))
        parsed_files = list(self._parse_sources(unparsed, manifest.parse_errors, jobs, on_skip, on_progress))
        files_by_source = {file.source: file for file in (*parsed_files, *self.copy_documents(copies))}
        files = [files_by_source[file.source] for file in candidates if file.source in files_by_source]
        if not files:
            raise InputError("found no document to index" + (", so the index is unchanged" if self._snapshot else ""))
        for indexed_file in files:
            for warning in indexed_file.warnings:
                _report_skipped(on_skip, Skipped(indexed_file.source, warning, is_partial=True))
        # OCR may be installed but fail to import, as it does without OpenCV's system libraries.
        messages = [*manifest.parse_errors.values(), *(warning for file in files for warning in file.warnings)]
        manifest.has_ocr &= not any(_MISSING_OCR_MESSAGE in message for message in messages)
        manifest.directory_digests = hash_parent_directories(files_by_source)
        return self.finish(manifest, files)

    def _get_parse_results(self, has_ocr: bool) -> tuple[dict[object, IndexedFile], dict[str, str]]:
        """Return the stored documents and errors that parsing would give again, by content digest.

        Documents are also keyed by content and path digest, so that identical files each keep their own records.
        """
        if self._previous.parser_version != PARSER_VERSION:
            return {}, {}
        is_ocr_new = has_ocr and not self._previous.has_ocr
        stored_files: dict[object, IndexedFile] = {}
        for file in self._previous.files:
            if not (is_ocr_new and file.warnings):
                stored_files[file.content_digest] = stored_files[file.content_digest, file.path_digest] = file
        return stored_files, {} if is_ocr_new else self._previous.parse_errors

    def _parse_sources(
        self,
        unparsed: list[tuple[SourceFile, str]],
        parse_errors: dict[str, str],
        jobs: int,
        on_skip: OnSkip,
        on_progress: OnProgress,
    ) -> Iterator[IndexedFile]:
        """Parse and write each (file, directory context). Permanent failures are added to `parse_errors`."""
        if on_progress:
            on_progress(0, len(unparsed))
        tasks = [ParseTask(file.source, file.size, context) for file, context in unparsed]
        with closing(parse_files(tasks, jobs)) as results:
            for parsed_count, ((file, context), result) in enumerate(zip(unparsed, results, strict=True), start=1):
                if isinstance(result, ParseFailure):
                    if result.is_permanent:
                        parse_errors[file.content_digest] = result.reason
                    _report_skipped(on_skip, Skipped(file.source, result.reason))
                else:
                    length, warnings, records = result
                    file_id = next(self._file_ids)
                    counts = self._writer.add_document(
                        file_id, length, build_records(records, context) if isinstance(records, Document) else records
                    )
                    digests = file.path_digest, file.content_digest
                    yield IndexedFile(file_id, file.source, *digests, context, length, *counts, warnings)
                if on_progress:
                    on_progress(parsed_count, len(unparsed))

    def copy_documents(self, files: list[IndexedFile]) -> list[IndexedFile]:
        """Carry stored documents over, with the `source` and `directory_context` in `files`, and drop all others.

        A document is written again, from its stored text, unless its whole shard is unchanged.
        """
        previous_files = {file.file_id: file for file in self._previous.files}
        unchanged_files = {
            file.file_id: file
            for file in files
            if self._previous.analyzer_version == ANALYZER_VERSION
            and file.directory_context == previous_files[file.file_id].directory_context
            and file.path_digest == previous_files[file.file_id].path_digest
        }
        self._reused_shards = select_reusable_shards(self._previous, unchanged_files)
        reused_files = {
            file_id: unchanged_files[file_id] for shard in self._reused_shards for file_id in shard.file_ids
        }
        return [file if reused_files.get(file.file_id) is file else self._rewrite_document(file) for file in files]

    def _rewrite_document(self, file: IndexedFile) -> IndexedFile:
        assert self._snapshot is not None
        file_id, records = (
            next(self._file_ids),
            build_records(self._snapshot.load_document(file), file.directory_context),
        )
        window_count, term_count = self._writer.add_document(file_id, file.character_count, records)
        return file._replace(file_id=file_id, window_count=window_count, term_count=term_count)

    def finish(self, manifest: Manifest, files: list[IndexedFile]) -> Manifest:
        """Finish the last shard, and return `manifest` with `files` and their shards."""
        shards = self._reused_shards + self._writer.finish()
        return replace(manifest, analyzer_version=ANALYZER_VERSION, files=files, shards=shards)


@contextmanager
def _start_update(directory: Path, snapshot: IndexSnapshot | None) -> Iterator[_IndexUpdate]:
    with create_staging_directory(directory) as staging_directory, closing(ShardWriter(staging_directory)) as writer:
        yield _IndexUpdate(snapshot, writer)


@contextmanager
def _lock_index(directory: Path) -> Iterator[None]:
    """Exclude other writers. Readers take no lock."""
    with wrap_read_errors(directory):
        if not directory.is_dir() or VERSION_FILENAME not in os.listdir(directory):  # noqa: PTH208
            raise InputError(f"{directory} exists and is not an index: give a new or empty directory")
    with suppress(CorruptIndexError):
        read_format_version(directory)
    lock = FileLock(directory / _LOCK_FILENAME, timeout=0)
    with wrap_write_errors(directory):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"the index {directory} is being updated by another process: wait for it to end") from None
    try:
        yield
    finally:
        lock.release()


def _open_for_update(directory: Path) -> tuple[IndexSnapshot | None, Manifest, bool]:
    """Return the last commit if it is intact, its manifest if that is, and whether the index is damaged."""
    try:
        snapshot = open_snapshot(directory)
    except CorruptIndexError:
        with suppress(CorruptIndexError), wrap_read_errors(directory):
            return None, read_manifest(directory, read_commit(directory) or b""), True
        return None, Manifest(), True
    return snapshot, snapshot.manifest if snapshot else Manifest(), False


def _is_empty_directory(directory: Path) -> bool:
    """Return whether `directory` is absent or empty, or a build was killed before it had written the version."""
    with wrap_read_errors(directory):
        if not directory.is_dir():
            return not directory.exists()
        return all(path.name == VERSION_FILENAME and not path.stat().st_size for path in directory.iterdir())


def _assign_directory_contexts(files: list[IndexedFile]) -> list[IndexedFile]:
    contexts = get_directory_contexts([file.source for file in files])
    return [file._replace(directory_context=context) for file, context in zip(files, contexts, strict=True)]


def _count_changes(previous: Manifest, current: Manifest) -> IndexChanges:
    """A file that a new parser version read again counts as changed."""
    old, new = ({file.path_digest: file for file in manifest.files} for manifest in (previous, current))
    shared = old.keys() & new.keys()
    unchanged_count = sum(
        (old[key].content_digest, old[key].warnings, previous.parser_version)
        == (new[key].content_digest, new[key].warnings, current.parser_version)
        for key in shared
    )
    return IndexChanges(len(new) - len(shared), len(shared) - unchanged_count, len(old) - len(shared), unchanged_count)


def _report_skipped(on_skip: OnSkip, skipped: Skipped) -> None:
    if on_skip:
        on_skip(skipped)
