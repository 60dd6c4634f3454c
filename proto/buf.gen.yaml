version: v2
clean: true
plugins:
  - local: protoc-gen-ts_proto
    out: src
    opt:
      - outputServices=grpc-js
      - esModuleInterop=true
      - importSuffix=.js
      - oneof=unions-value
      - outputJsonMethods=false
      - outputPartialMethods=false
      - enumsAsLiterals=true
      - annotateFilesWithVersion=false
