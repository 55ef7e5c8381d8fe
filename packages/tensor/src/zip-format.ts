// The records of a zip, from PKWARE's APPNOTE. Each entry's content follows its local header. After all of them comes
// a directory with a record for each entry, and then an end record that points to the directory.
// Each record here has its signature, the size of its fixed part, and the offsets of the fields that are used.

export const localHeader = {
  signature: 0x04034b50,
  size: 30,
  versionNeededAt: 4,
  dateAt: 12,
  checksumAt: 14,
  storedSizeAt: 18,
  fullSizeAt: 22,
  nameLengthAt: 26,
  extraLengthAt: 28,
} as const;

export const directoryRecord = {
  signature: 0x02014b50,
  size: 46,
  versionMadeByAt: 4,
  versionNeededAt: 6,
  flagsAt: 8,
  methodAt: 10,
  checksumAt: 16,
  storedSizeAt: 20,
  nameLengthAt: 28,
  extraLengthAt: 30,
  commentLengthAt: 32,
  headerOffsetAt: 42,
} as const;

export const endRecord = {
  signature: 0x06054b50,
  size: 22,
  entriesOnDiskAt: 8,
  entriesAt: 10,
  directorySizeAt: 12,
  directoryOffsetAt: 16,
} as const;

/** It lies just before the end record, and points to the zip64 end record. */
export const zip64Locator = { signature: 0x07064b50, size: 20, recordOffsetAt: 8 } as const;

export const zip64EndRecord = { signature: 0x06064b50, entriesAt: 32, directoryOffsetAt: 48 } as const;

/** A size or an offset with this value says that the true one is in a zip64 field. */
export const ZIP64_MARKER = 0xffffffff;
