version: v2
clean: true
plugins:
  - local: protoc-gen-es
    out: packages/proto/src/gen
    opt:
      - target=ts
      - import_extension=js
