import io.grpc.CallCredentials;
import io.grpc.ChannelCredentials;
import io.grpc.CompositeChannelCredentials;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.TlsChannelCredentials;
import io.grpc.xds.XdsCredentialsProvider;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;

/** Makes grpc-java use the files that a TLS bootstrap names. Its own provider ignores them. */
public final class XdsTls extends XdsCredentialsProvider {
  @Override
  protected String getName() {
    return "tls";
  }

  @Override
  public boolean isAvailable() {
    return true;
  }

  @Override
  public int priority() {
    return 6; // The built-in provider has 5.
  }

  @Override
  protected ChannelCredentials newChannelCredentials(Map<String, ?> config) {
    try {
      var tls = TlsChannelCredentials.newBuilder().trustManager(new File((String) config.get("ca_certificate_file")));
      if (config.get("certificate_file") instanceof String cert) {
        return tls.keyManager(new File(cert), new File((String) config.get("private_key_file"))).build();
      }
      // A provider is not shown the bootstrap's call_creds.
      var token = Objects.requireNonNull(System.getenv("XDS_TOKEN_FILE"), "set XDS_TOKEN_FILE to the path of the token");
      return CompositeChannelCredentials.create(tls.build(), new Token(Path.of(token)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Reads the token for each stream, since the kubelet renews it. */
  private static final class Token extends CallCredentials {
    private final Path file;

    Token(Path file) {
      this.file = file;
    }

    @Override
    public void applyRequestMetadata(RequestInfo info, Executor executor, MetadataApplier applier) {
      try {
        var headers = new Metadata();
        headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + Files.readString(file).trim());
        applier.apply(headers);
      } catch (IOException e) {
        applier.fail(Status.UNAVAILABLE.withCause(e));
      }
    }
  }
}
