import { useMutation } from "@tanstack/react-query";
import { Check, Copy as CopyIcon } from "lucide-react";

export function Copy({ text, label = "Copy" }: { text: string; label?: string }) {
  const copy = useMutation({
    mutationFn: () => navigator.clipboard.writeText(text),
    onSettled: () => void setTimeout(() => copy.reset(), 2000),
  });
  return (
    <button className="button small" onClick={() => copy.mutate()} aria-live="polite">
      {copy.isSuccess ? <Check aria-hidden /> : <CopyIcon aria-hidden />}
      {copy.isSuccess ? "Copied" : copy.isError ? "Could not copy" : label}
    </button>
  );
}
