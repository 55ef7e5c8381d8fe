// gRPC's health check and reflection.
import { once } from "node:events";
import {
  createRegistry,
  type DescFile,
  type DescService,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError, type ConnectRouter } from "@connectrpc/connect";
import { Health, ServerReflection, HealthCheckResponse_ServingStatus as Status } from "@llmkit/proto";
import { DESCRIBE_HEADER, INFO_HEADER } from "./metadata.js";

/** `info` goes to the callers that ask for it, which the server has then authorised. */
export function routeHealth(
  router: ConnectRouter,
  services: readonly DescService[],
  info: string,
  draining: AbortSignal,
): void {
  const knows = (service: string): boolean =>
    service === "" || services.some(({ typeName }) => typeName === service);
  const status = (): Status => (draining.aborted ? Status.NOT_SERVING : Status.SERVING);
  router.service(Health, {
    check({ service }, { requestHeader, responseHeader }) {
      if (!knows(service)) throw new ConnectError("no such service", Code.NotFound);
      if (requestHeader.has(DESCRIBE_HEADER)) responseHeader.set(INFO_HEADER, info);
      return { status: status() };
    },
    async *watch({ service }, { signal }) {
      const first = knows(service) ? status() : Status.SERVICE_UNKNOWN;
      yield { status: first };
      if (!draining.aborted) await once(draining, "abort", { signal });
      if (first === Status.SERVING) yield { status: Status.NOT_SERVING };
    },
  });
}

type ServerReflectionRequest = MessageShape<typeof ServerReflection.method.serverReflectionInfo.input>;

export function routeReflection(router: ConnectRouter, own: readonly DescService[]): void {
  const services = [...own, Health, ServerReflection];
  const files = services.map(({ file }) => file);
  const registry = createRegistry(...files);
  // A method, a field or an enum's value is not in the registry, so it is found by the symbol that holds it.
  const fileOfSymbol = (symbol: string): DescFile | undefined =>
    (registry.get(symbol) ?? registry.get(symbol.replace(/\.[^.]*$/, "")))?.file;
  const errorResponse = (errorCode: Code, errorMessage: string) =>
    ({ case: "errorResponse", value: { errorCode, errorMessage } }) as const;
  // None of our files imports another, so a response holds one file.
  const fileResponse = (file?: DescFile) =>
    file
      ? {
          case: "fileDescriptorResponse" as const,
          value: { fileDescriptorProto: [toBinary(FileDescriptorProtoSchema, file.proto)] },
        }
      : errorResponse(Code.NotFound, "no such file or symbol");
  const serviceList = {
    case: "listServicesResponse" as const,
    value: { service: services.map(({ typeName }) => ({ name: typeName })) },
  };

  function responseTo(question: ServerReflectionRequest["messageRequest"]) {
    switch (question.case) {
      case "listServices":
        return serviceList;
      case "fileContainingSymbol":
        return fileResponse(fileOfSymbol(question.value));
      case "fileByFilename":
        return fileResponse(files.find(({ proto }) => proto.name === question.value));
      default:
        return errorResponse(Code.NotFound, "there are no extensions");
    }
  }

  router.service(ServerReflection, {
    async *serverReflectionInfo(requests) {
      for await (const request of requests) {
        yield {
          validHost: request.host,
          originalRequest: request,
          messageResponse: responseTo(request.messageRequest),
        };
      }
    },
  });
}
