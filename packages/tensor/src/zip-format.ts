// Record signatures and fixed sizes, from PKWARE's APPNOTE.
export const LOCAL_HEADER = 0x04034b50;
export const LOCAL_HEADER_SIZE = 30;
export const DIRECTORY_ENTRY = 0x02014b50;
export const DIRECTORY_ENTRY_SIZE = 46;
export const END_OF_DIRECTORY = 0x06054b50;
export const END_SIZE = 22;
