export function Steps({ current }: { current: number }) {
  return (
    <ol className="wizard-steps">
      {["Connect", "Choose tables", "Review"].map((name, place) => (
        <li key={name} aria-current={place === current && "step"}>
          <span>{place + 1}</span>
          {name}
        </li>
      ))}
    </ol>
  );
}
